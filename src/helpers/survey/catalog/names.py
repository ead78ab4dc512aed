"""What a column's name, UCD and unit say that it holds."""

import re
from collections.abc import Sequence

import astropy.units as u

from helpers.survey.catalog.columns import Column, read_label, spelt_out
from helpers.survey.stars import UNITS as OBSERVABLE_UNITS

# For each quantity, the names that it goes by, best first. Gaia's own velocities come after a spectrograph's.
_NAMES = {
    "source_id": "source_id gaia_source_id gaia_id gaia_dr3_source_id dr3_source_id Source GaiaDR3 GaiaEDR3 "
    "GaiaDR2 Gaia",
    "ra": "ra RA_ICRS RAJ2000 RA2000 RAdeg _RAJ2000 right_ascension alpha_J2000 ra_gaia gaia_ra target_ra ra_1 ra_x",
    "dec": "dec DE_ICRS dec_icrs DEJ2000 decJ2000 DE2000 dec2000 DEdeg decdeg _DEJ2000 DE decl declination delta_J2000 "
    "dec_gaia gaia_dec target_dec dec_1 dec_x",
    "ra_b1950": "RAB1950 RA1950 _RAB1950",
    "dec_b1950": "DEB1950 decB1950 DE1950 dec1950 _DEB1950",
    "phi1": "phi1",
    "phi2": "phi2",
    "l": "l glon _glon",
    "b": "b glat _glat",
    "distance": "distance dist d_helio d_hel dist_helio heliocentric_distance d",
    "distance_modulus": "distance_modulus distmod dist_modulus dm m-M",
    "pmra": "pmra pm_ra_cosdec mu_ra mu_alpha mu_alpha_cos_delta mu_alpha_star pmRAcosDE gaia_pmra",
    "pmdec": "pmdec pmDE mu_dec mu_delta gaia_pmdec",
    "pmra_pmdec_corr": "pmra_pmdec_corr pmRApmDEcor pmra_pmdec_cor",
    "pm1": "pm1 pm_phi1_cosphi2 pm_phi1 mu_phi1",
    "pm2": "pm2 pm_phi2 mu_phi2",
    "pm1_pm2_corr": "pm1_pm2_corr",
    "pml": "pm_l_cosb pml",
    "pmb": "pmb",
    "pml_pmb_corr": "pml_pmb_corr",
    "vr": "vr vel_calib rv vlos vhel v_helio vhelio_avg HRV RVhel RVhelio vrad v_radial RVel "
    "heliocentric_velocity velocity vel radial_velocity",
    "membership": "membership membership_probability membership_prob member_prob mem_prob p_mem p_memb p_member "
    "prob_mem prob_member p_stream member memb mem is_member member_flag mem_flag in_stream",
    "g": "g g0_decam",
    "r": "r r0_decam",
}
_ALIASES = {quantity: [read_label(name).key for name in names.split()] for quantity, names in _NAMES.items()}
_KNOWN = {key for keys in _ALIASES.values() for key in keys}
_UCDS = {
    "source_id": r"meta\.id;meta\.main",
    "ra": r"pos\.eq\.ra(;meta\.main)?",
    "dec": r"pos\.eq\.dec(;meta\.main)?",
    "l": r"pos\.galactic\.lon.*",
    "b": r"pos\.galactic\.lat.*",
    "pmra": r"pos\.pm;pos\.eq\.ra(;meta\.main)?",
    "pmdec": r"pos\.pm;pos\.eq\.dec(;meta\.main)?",
    "vr": r"(spect\.dopplerveloc(\.opt)?|phys\.veloc(?=;pos\.helio))(;(pos\.(helio|bary)\w+|em\..+|meta\.main))*",
    "membership": r"(stat\.probability;)?meta\.code\.member.*",
}
_ERROR_WORDS = ("error", "err", "std", "e", "sigma", "sig", "unc", "uncertainty", "ivar")
_ERROR_NAMES = [form for word in _ERROR_WORDS for form in ("{}" + word, word + "{}")]
_KNOWN_ERRORS = {form.format(stem) for form in _ERROR_NAMES for stem in (*_KNOWN, "v", "")}

#: The forms in which a file may give each kind of thing, best first. ICRS leaves no doubt about the frame.
FORMS = {
    "position": (("ra", "dec"), ("ra_b1950", "dec_b1950"), ("l", "b"), ("phi1", "phi2")),
    "proper motion": (("pmra", "pmdec"), ("pml", "pmb"), ("pm1", "pm2")),
    "distance": (("distance",), ("distance_modulus",)),
    "velocity": (("vr",),),
    "membership": (("membership",),),
}
MEASURED = tuple(name for kind in ("proper motion", "distance", "velocity") for form in FORMS[kind] for name in form)
QUANTITIES = (*_ALIASES, *(f"{name}_error" for name in MEASURED))
#: The inference can do without these, so a doubt about them stops nothing.
EXTRAS = ("source_id", "g", "r")
#: What a column with no unit is taken to be in.
UNITS = (
    dict.fromkeys(_ALIASES, u.one)
    | OBSERVABLE_UNITS
    | {name: u.deg for form in FORMS["position"] for name in form}
    | {name: u.mas / u.yr for form in FORMS["proper motion"] for name in form}
    | dict.fromkeys(("distance_modulus", "g", "r"), u.mag)
)

# What else marks a column as one of a kind: its name, in lower case with words split by _; its UCD; or its unit.
_LOOKS = {
    "proper motion": (
        r"(?<![a-z])[eds]?pm(?!e|ag)_?[a-z\d]|proper_?motion|mu_?(ra|de|al|phi|[adlb12]$)",
        "pos.pm",
        u.mas / u.yr,
    ),
    "distance": (r"dist|modulus|^[dr]_?(hel|sun|los|k?pc)|^(e_)?(d|dm|mu|m_m)_?0?(_?err(or)?)?$", "pos.distance", None),
    "velocity": (
        r"(?<![ue])rv|(?<![ae])vel|(^|_)[deh]?v(_|$|r|h|err|[lg]s|los|obs|bar)|^cz$",
        "dopplerveloc",
        u.km / u.s,
    ),
    "membership": (r"memb|(^|_)p?mem|(^|_)prob(a|ability)?(_|$)", "meta.code.member", None),
}
# Words and names that mark it as something else after all.
_NOT_A_VALUE = re.compile(
    r"broad|sini|turb|micro|macro|template|qual|chi2|chisq|^(?!.*mem).*flag"
    r"|gspphot|moon|angdist|galacto|distgc"
    r"|^v([xyz]|phi|theta|tan)$|^pm(tot.*)?$|(?=.*prob).*(star|qso|gal|var|bin|class|chi)"
)
_ERROR = re.compile(r"(^|_)(e|sig(ma)?|std|unc|ivar)(_|$)|err|uncert|^d_?(v|rv|pm|mu|dist)|^[es](v|rv)")
_CORRELATION = re.compile(r".*pm.*pm.*co[rv].*|co[rv].*pm.*|pmco[rv].*")


def _words(column: Column) -> str:
    return re.sub(r"[\W_]+", "_", spelt_out(column.name).lower())


def correlation_of(form: Sequence[str]) -> str:
    return "_".join([*form, "corr"])


def is_error(column: Column) -> bool:
    return column.ucd.startswith("stat.error") or (column.key not in _KNOWN and bool(_ERROR.search(_words(column))))


def is_bare_error(column: Column) -> bool:
    """Whether it is an error that does not say of what."""
    return column.key in _ERROR_WORDS and column.key != "e"  # as in E(B-V)


def candidates(quantity: str, columns: Sequence[Column]) -> list[Column]:
    """Those that are surely it, best first: by name, and then by UCD, unless several share that."""
    keys, ucd = _ALIASES[quantity], _UCDS.get(quantity, "(?!)")
    named = sorted((each for each in columns if each.key in keys), key=lambda each: keys.index(each.key))
    marked = [each for each in columns if each.ucd and re.fullmatch(ucd, each.ucd) and each.key not in _KNOWN]
    marked = [each for each in marked if not _NOT_A_VALUE.search(each.key) and not re.search("[gl]sr", each.key)]
    main = [each for each in marked if "meta.main" in each.ucd] or marked
    return named + (main if len(main) == 1 else [])


def error_keys(value: Column, *other_stems: str) -> list[str]:
    stems = (value.key, re.sub(r"[\W_]", "", value.name).lower(), *other_stems)
    return [key for stem in stems for form in _ERROR_NAMES if (key := form.format(stem)) not in _KNOWN]


def error_candidates(quantity: str, value: Column, columns: Sequence[Column]) -> list[Column]:
    """Best first: those named after ``value``, and then after a name for the quantity that no column has."""
    taken = {each.key.removesuffix("mag") for each in columns}
    keys = error_keys(
        value, *(stem for stem in (*_ALIASES[quantity], *["v"] * (quantity == "vr")) if stem not in taken)
    )
    upper = {f"E_{each.name[2:]}" for each in columns if each.name.startswith("e_")}  # VizieR's name for a second error
    named = [each for each in columns if each.key in keys and each.name not in upper]
    return sorted(named, key=lambda each: keys.index(each.key))


def looks_like(kind: str, column: Column) -> bool:
    """Whether it may be a value of that kind, or the error of one."""
    name, ucd, unit = _LOOKS[kind]
    alike = unit is not None and column.unit is not None and column.unit.is_equivalent(unit)
    marked = re.search(name, _words(column)) or ucd in column.ucd or alike
    correlation = column.ucd.startswith("stat.correlation") or re.search(r"co(rr?|v)$|^co(rr|v)", column.key)
    return bool(marked and not _NOT_A_VALUE.search(column.key) and not (kind == "proper motion" and correlation))


def looks_like_correlation(column: Column) -> bool:
    """Of the two proper motions."""
    return column.key not in _KNOWN and bool(_CORRELATION.fullmatch(column.key))


def may_matter(column: Column) -> bool:
    """Whether its cells are worth loading."""
    by_ucd = any(re.fullmatch(ucd, column.ucd) for ucd in _UCDS.values())
    looks = looks_like_correlation(column) or any(looks_like(kind, column) for kind in _LOOKS)
    return by_ucd or looks or column.key in _KNOWN or column.key in _KNOWN_ERRORS
