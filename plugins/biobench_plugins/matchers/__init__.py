"""Whole systems that compare templates. Registering them imports none of them."""

from biobench import Component

_PORE_PAPER = "Lai, Kong, Lam and Li, ICIP 2019"
_LONDON = "london (the 72 training subjects of london-heldout)"


def _matcher(name: str, target: str, summary: str, citation: str, trained_on: str) -> Component:
    return Component("matcher", name, f"{__name__}.{target}", summary, citation, trained_on)


COMPONENTS: list[Component] = [
    _matcher(
        "orb",
        "orb:Orb",
        "up to 10,000 ORB features, mutual nearest neighbours and GMS",
        "Rublee et al., ICCV 2011; Bian et al., CVPR 2017",
        "nothing",
    ),
    _matcher(
        "hardnet",
        "hardnet:HardNet",
        "pores described by a HardNet trained from scratch on skin",
        f"Mishchuk et al., NeurIPS 2017; {_PORE_PAPER}",
        _LONDON,
    ),
    _matcher(
        "hardnet-pp",
        "hardnet_pp:HardNetPlusPlus",
        "pores described by the published HardNet++",
        f"Mishchuk et al., NeurIPS 2017; {_PORE_PAPER}",
        "Brown and HPatches",
    ),
    _matcher(
        "porenet",
        "porenet:PoreNet",
        "pores described by PoreNet, from colour and scale",
        _PORE_PAPER,
        _LONDON,
    ),
    _matcher(
        "psift",
        "psift:PoreSift",
        "pores described by upright SIFT over a large support",
        "after Li and Lam, Pattern Recognition 2015",
        "nothing",
    ),
    _matcher(
        "ppcasift",
        "ppcasift:PorePcaSift",
        "pores described by psift, reduced by PCA",
        "after Li, Zhou and Lam, IEEE TIP 2015",
        _LONDON,
    ),
    _matcher(
        "skinmatch",
        "skinmatch:SkinMatch",
        "for high-resolution faces: all of the skin, unwrapped and described in one pass",
        "",
        _LONDON,
    ),
    _matcher(
        "hybrid",
        "hybrid:Hybrid",
        "for high-resolution faces: mobilefacenet and skinmatch, weighed by what is visible",
        "",
        f"MS-Celeb-1M and {_LONDON}",
    ),
]
