"""The keys under `faces` in a protocol: all that is done to an image before a system sees it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from biobench.components.registry import registry
from biobench.faces.masks import Mask, expanded


class Preparation(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    crop: str = "none"
    detector: str | None = None  # by default the cropper's choice, as is `subject`
    subject: Literal["central", "largest"] | None = None  # which of several faces is meant
    max_height: Annotated[int, Field(ge=8)] | None = None
    masks: list[Mask] = Field(default_factory=list)
    detect_again: bool = False  # on a degraded photo

    @field_validator("crop", "detector")
    @classmethod
    def _installed(cls, name: str, info: ValidationInfo) -> str:
        found = registry().find(name, "cropper" if info.field_name == "crop" else "detector")
        return found.component.name

    @field_validator("masks", mode="before")
    @classmethod
    def _expand_presets(cls, masks: Any) -> Any:
        return expanded(masks) if isinstance(masks, list) else masks

    def recorded(self) -> dict[str, Any]:
        """As a result stores it. Results are ranked together only where this agrees."""
        unset = {key for key in ("detector", "subject") if getattr(self, key) is None}
        return self.model_dump(mode="json", exclude=unset | {"detect_again"})
