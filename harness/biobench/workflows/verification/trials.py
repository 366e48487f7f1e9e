"""Whether a result's trials, images and conditions are its protocol's."""

import pandas as pd

from biobench.core.errors import some
from biobench.evaluation.weights import weights_of
from biobench.protocols.plan import Plan, make_plan
from biobench.protocols.record import ProtocolRecord
from biobench.protocols.schema import Protocol
from biobench.protocols.table import trials_digest
from biobench.results.records import Record
from biobench.workflows.verification.outcomes import Failed, NotChecked

_DIGESTS = {"fingerprint", "training_fingerprint", "trials_sha256"}
_ONLY_FROM_THE_DATA = {
    "fingerprint",
    "training_fingerprint",
    "as_published",
    "groups",
    "sample_groups",
    "blocks_sha256",
}
_FROM_THE_FILE = {"name", "version", "engine", "dataset", "shares_people_with"}


def check_trials(
    record: Record, trials: pd.DataFrame, protocol: Protocol, plan: Plan | None
) -> str:
    """`plan` is on the very data that the result used, if that is at hand."""
    claimed = record.protocol.model_copy(update={"degradation": None})  # which is checked apart
    if trials_digest(trials) != claimed.trials_sha256:
        raise Failed(f"{record.table_name} does not hold the trials that result.json names")
    if record.format_version == 1:  # which knew of no copies, and of no people in training sets
        protocol = protocol.model_copy(update={"unconfirmed_copies": [], "shares_people_with": []})
    stated = protocol.model_dump(include=_FROM_THE_FILE)
    _compare(claimed, stated | {"caveat": protocol.caveat_on(claimed.fingerprint)})
    checked = {*stated, "caveat"}
    if plan:
        # Format 1 had no digest of the blocks.
        unknown = {"blocks_sha256"} if record.format_version == 1 else set()
        _compare(claimed, plan.record.model_dump(exclude=checked | unknown))
        copy = " (not the published set)" if claimed.as_published is False else ""
        return f"exactly {protocol.name}'s on this data{copy}"

    asks_for_dev = bool(protocol.dev_subjects or protocol.dev_trials)
    # Only a manifest's own column can give dev trials that the protocol does not ask for.
    if asks_for_dev != bool(claimed.dev_sha256) and (asks_for_dev or protocol.published):
        raise Failed(f"they differ from {claimed.name}'s in their dev trials")
    named = getattr(protocol.built_engine(), "named_by", lambda _: None)(trials)
    named = None if claimed.dev_sha256 or protocol.distractors else named
    if named:
        drawn_again = make_plan(protocol, named, False, True, (), not record.is_summary).record
        # The order of a summary's genuine trials is that of the images' content.
        unknown = _ONLY_FROM_THE_DATA | ({"trials_sha256"} if record.is_summary else set())
        _compare(claimed, drawn_again.model_dump(exclude=checked | unknown))
    else:
        headline = protocol.headline_for(claimed.has_folds, bool(claimed.dev_sha256))
        _compare(claimed, {"preparation": protocol.faces.recorded(), "headline": headline})

    pinned = protocol.published
    if pinned and pinned.trials_sha256:
        pins = pinned.model_dump(include=_DIGESTS, exclude_none=True)
        if not claimed.as_published or claimed.model_dump(include=set(pins)) != pins:
            raise Failed(
                f"they are not {protocol.name}'s published ones; give their data to check them"
            )
        return f"exactly {protocol.name}'s published ones"
    if pinned and claimed.as_published:
        subjects = {*trials["reference_subject"].unique(), *trials["probe_subject"].unique()}
        for what, count in (("subjects", len(subjects)), ("trials", weights_of(trials).trials)):
            if (published := getattr(pinned, what)) not in (None, count):
                raise Failed(f"it claims the published set, which has {published:,} {what}")
    if not named:
        raise NotChecked("only the data shows which trials there should be")
    raise NotChecked(
        "they follow from the images named, but only the data shows if any is left out"
    )


def _compare(claimed: ProtocolRecord, expected: dict[str, object]) -> None:
    theirs = claimed.model_dump()
    if wrong := [key for key, value in expected.items() if theirs[key] != value]:
        raise Failed(f"they differ from {claimed.name}'s in {some(wrong)}")
