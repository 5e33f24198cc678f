"""What the name of a column says about it, and when two spellings are the same name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..utils.arrays import BoolArray
from ..utils.errors import unknown
from .options import option

# The names below are compared with the result of `words`, which is in lower case.
LABELS = {
    *("class", "classes", "label", "labels", "class label", "y", "target", "outcome", "group"),
    *("diagnosis", "dx", "disease", "disease state", "disease status", "condition", "phenotype"),
    *("status", "response", "category", "sample group", "sample type", "case control"),
}
_SUBJECT = "patient|subject|donor|individual|participant|person|animal|mouse"
_ID = "( ?(id|no|nr|number|name|code|identifier|identification|bar ?code))?"
GROUP = re.compile(f"({_SUBJECT}){_ID}|groups|u?subjid|ptid")
BATCH = re.compile(f"(batch|batches|plate|centre|center|collection site){_ID}")
SAMPLE = re.compile(
    f"(sample|specimen|file|raw file|run|spectrum)s?{_ID}|id|name|injection name|unnamed 0"
)
FEATURE = re.compile(
    r"((ensembl|entrez|hgnc|ncbi|uniprot|official|pg) )?"
    r"(gene|protein|probe|feature|metabolite|compound|peptide|transcript|analyte|marker|lipid"
    r"|mi ?rna|ensembl|entrez|hgnc|hugo|molecule|component|biochemical|chemical|otu|asv|taxon|clade"
    r"|cytokine|antibody|biomarker)s?"
    r"( ?(set|group|id|name|symbol|ion|species)s?)*"
    r"|id ref|(row )?m ?z|mass|symbol|accession|uniprot( id)?"
)
# Numeric columns that describe a feature, in a table with a row for each feature.
FEATURE_DETAIL = re.compile(
    r"(row )?(rt|retention time|id|index)|length|start|end|chr|chromosome|charge|score|coverage|mw"
    r"|entrez.*|(adj )?[pq] ?val(ue)?|padj|fdr|log2? ?(fc|fold ?change)|(unique )?peptides"
    r"|(average |avg |med )?(m ?z|rt)( ?(med|min|max|mins|sec|s))?|retention time .*|npeaks|ccs"
    r"|(neutral|exact|monoisotopic|mol|molecular) (mass|weight).*|mass to charge|adducts?|formula"
    r"|strand|(gene|protein|sequence) (length|coverage)|(n|number of) (peptides|sequences|psms)"
    r"|base mean|(pubchem|hmdb|kegg|chebi)( c?id)?|[lu]?lo[dq]( .*)?"
)
# Words in the title of a measured quantity, and in that of a figure that only describes one.
MEASURE = re.compile(
    r"\b(areas?|heights?|intensity|intensities|abundances?|quantity|quant|amounts?|conc|values?"
    r"|concentrations?|signal|expression|counts?|reads|tpm|[fr]pkm|cpm|i ?baq|lfq|np[xq]|mfi|rfu"
    r"|c[tqp]|crt|beta|results?|response|aeb|amt)\b"
)
STATISTIC = re.compile(r"\b(mean|average|avg|ave|median)\b")
DETAIL = re.compile(
    r"\b(m ?z|mass|mw|k ?da|weight|rt|ri|retention|ccs|charge|length|start|end|stop|position|chr"
    r"|score|rank|rating|coverage|conf(idence)?|prob(ability)?|pep|[pq] ?val(ue)?s?|padj|adj|fdr"
    r"|fold|(log2? ?)?fc|anova|stat|statistic|s ?d|std ?(dev|err)|stdev|s ?e( ?m)?"
    r"|err(or)?|cv|rsd|var(iance)?"
    r"|min(imum)?|max(imum)?|sum|totals?|peptides?|psms?|sequences|spectra|number|num|id|index"
    r"|entrez|tax ?id|[lu]?lo[dq]|limits?|units?|missing|success|freq(uency)?|percent|ppm|delta"
    r"|width|noise|background|s n|snr|flag|status|detection|quality|istd|reference|threshold"
    r"|t test|n?beads?|expected|nominal|q[13]|ratio|deviation|range|n(?= [a-z]{3}))\b"
)
# Words for how a sample was handled or followed up, which few features have in their names.
TECHNICAL = re.compile(
    r"\b(volume|vol|dilution|dil|amount|weight|reads|depth|rin|score|events|injection|inj|position"
    r"|vial|tic|library|num|number|count of|(norm|normali[sz]ation|scal(e|ing)|size) factor|ph"
    r"|yield|temperature|days|weeks|months|years|time|date|order|qc|flag|run|dose|osmolality"
    r"|viability|percent|total (cells|counts?)|n (count|feature|gene|cell)s?|[pq] ?val(ue)?"
    r"|correlation|rmse|complete)\b"
)
SUMMARY = re.compile("(grand )?totals?|sum|mean|average|median|sd|stdev")
COVARIATE = re.compile(
    r"\b(age|sex|gender|bmi|replicate|rep|date|order|fold|split)\b"
    r"|\b(qc|row check|plate|spot|well|lane|slide|subarray|scanner|batch|norm scale|dilution)\b"
    r"|^(study|channel|file ?name|instrument)$"
)
# What tools write before or after a sample's name, to say which quantity a column holds.
_QUANTITY = (
    "(?:(?:peak|lfq|maxlfq|raw|norm|normali[sz]ed|spectral|unique|total)[ ._]?)*"
    "(?:area|height|intensity|abundance|quantity|ibaq|counts?|tpm|fpkm|rt|m/?z|peptides|score"
    "|[pq][ ._-]?value|coverage)"
)
WITH_QUANTITY = re.compile(rf"{_QUANTITY}[ ._:]+(.+)|(.+?)[ ._:]+{_QUANTITY}", re.IGNORECASE)
FILE_SUFFIX = re.compile(
    r"\.(csv|tsv|txt|dat|asc|xy|mzml|mzxml|mzdata|cdf|raw|d|wiff2?|dia|htrms|cel|[bs]am|cram|fastq)"
    r"(\.gz)?$",
    re.IGNORECASE,
)

# A name made of these words alone describes samples. "MHC class I" has others, and is a feature.
_SAMPLE_WORDS = f"""{_SUBJECT.replace("|", " ")}
    mrn barcode subjid usubjid ptid subtype dss pfi dfi efs gleason ecog tnm futime fustat
    id sample samples specimen index row unnamed run batch plate well site centre center replicate
    order visit date year time timepoint cohort fold split class label y target outcome group groups
    diagnosis dx disease condition phenotype status response responder category case survival os
    pfs dfs rfs event censored death dead died alive relapse recurrence follow followup stage grade
    treatment age sex gender bmi smoker smoking total sum mean average cancer tumor tumour"""
_FILLER_WORDS = """no nr number num code name type of at to is has in up free days months years yrs
    overall 0 1 clinical vital injection collection progression control binary size yr weeks mo
    last encoded coded duration onset score histological histologic pathologic pathological"""
# These describe samples only as whole names, and some only in this case: NO and NR are metabolites,
# and "Total T" is a hormone.
_WHOLE_NAME = re.compile(
    r"#|[Nn][or]\.?|(?i:code|type|number|p?[tnm][ _.-]stage"
    r"|(days|weeks|months|years|time)[ _.]to[ _.].+"
    r"|(lab|study|record|accession|serial|tube|vial)[ _.]?(no\.?|nr\.?|number|code))"
)
_CONTROL = (
    "^((pos(itive)?|neg(ative)?)[ _.-]?(ctrl|control)|spike[ _.-]?in([^a-z]|$)"
    "|un(mapped|aligned|integrated|grouped)($|[|]))"
)
_TRAILING = re.compile(r"^(-?\d+)[.,]0+$|(?<=\w)\.$")
_OF_SAMPLES, _FILLERS = frozenset(_SAMPLE_WORDS.split()), frozenset(_FILLER_WORDS.split())
_MAY_DESCRIBE = "|".join(["^_", "^$", f"^({_WHOLE_NAME.pattern})$", *sorted(_OF_SAMPLES)])


def clean(texts: list[str]) -> list[str]:
    """Remove stray spaces, and write each accent in one way."""
    return [unicodedata.normalize("NFC", " ".join(text.split())) for text in texts]


def canonical(text: str) -> str:
    """Return the form in which two spellings of one value are equal.

    >>> [canonical(text) for text in ("Cancer ", "1.0", "001", "Aa")]
    ['cancer', '1', '001', 'Aa']
    """
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if len(plain) == 2 and plain[0] == plain[1] and plain.isalpha():  # genotypes: AA, Aa and aa
        return text.strip()
    return _TRAILING.sub(r"\1", plain) if "." in plain or "," in plain else plain


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    """Return a name as words in lower case, separated by single spaces.

    >>> words("PatientID"), words("_age (years)")
    ('patient id', 'age years')
    """
    return " ".join(re.findall(r"[^\W_]+", canonical(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))))


def fits(name: str, *patterns: re.Pattern[str]) -> bool:
    """Tell whether the words of a name match any of the patterns as a whole."""
    plain = words(name)
    return any(pattern.fullmatch(plain) for pattern in patterns)


def describes_samples(name: str) -> bool:
    """Tell whether a name is that of an id, an annotation or an outcome, and not a measurement.

    >>> [describes_samples(name) for name in ("OS_months", "_MMSE", "ID1", "MHC class I")]
    [True, True, False, False]
    """
    if name.startswith("_") or not name or _WHOLE_NAME.fullmatch(name):
        return True
    parts = words(name).split() or [""]
    if parts[-1] == "id" or fits(name, SAMPLE, GROUP):
        return True
    return not _OF_SAMPLES.isdisjoint(parts) and _FILLERS.issuperset(set(parts) - _OF_SAMPLES)


def annotation_columns(header: Sequence[str]) -> list[int]:
    """Return the positions of the names that describe samples. Arrow rules most out in one call."""
    found = pc.match_substring_regex(pa.array(header, pa.string()), _MAY_DESCRIBE, ignore_case=True)
    return [place for place in np.flatnonzero(found).tolist() if describes_samples(header[place])]


def are_kin(titles: Sequence[str]) -> BoolArray:
    """Mark the names whose first word, with more after it, is that of most.

    >>> are_kin(["shape_Volume", "shape_Area", "volume"]).tolist()
    [True, True, False]
    """
    firsts = [first if rest else "" for first, _, rest in (words(t).partition(" ") for t in titles)]
    counts = Counter(filter(None, firsts))
    return np.array([2 * counts[first] > len(titles) for first in firsts], bool)


def control_columns(header: Sequence[str]) -> list[int]:
    """Return the positions of the names of control probes, and of reads that fit no feature."""
    found = pc.match_substring_regex(pa.array(header, pa.string()), _CONTROL, ignore_case=True)
    return list(map(int, np.flatnonzero(found)))


def is_detail(name: str) -> bool:
    """Tell whether a name suggests a figure that describes features, such as a mass or a mean."""
    plain = words(FILE_SUFFIX.sub("", name))
    return "#" in name[:2] or "%" in name or bool(DETAIL.search(plain) or STATISTIC.search(plain))


def best_quantities(titles: Iterable[str]) -> list[str]:
    """Return those of a table's quantities that may be the measurement.

    >>> best_quantities(["RT", "Area CV", "Raw area", "Normalised area"])
    ['Normalised area']
    """
    plain = {title: words(title) for title in titles}
    found = [title for title in plain if MEASURE.search(plain[title]) or not title]
    found = [title for title in found if not DETAIL.search(plain[title]) and "%" not in title]
    found = [title for title in found if not STATISTIC.search(plain[title])] or found
    normalised = [title for title in found if re.search(r"\bnorm", plain[title])]
    kinds = {re.sub(r"\b(norm\w*|raw)\b|s\b| ", "", plain[title]) for title in found}
    return normalised if normalised and len(kinds) == 1 else found


def is_title(text: str) -> bool:
    """Tell whether a header would use this word for its ids, classes or features."""
    return words(text) in LABELS or fits(text, SAMPLE, FEATURE, GROUP)


def find(wanted: str, names: Iterable[str]) -> str | None:
    """Return the name that a user means: the same one, or else the only one with the same words."""
    names = list(names)
    if wanted in names:
        return wanted
    target = words(wanted)
    longest = max(target.split(), key=len, default="")  # spares most names the slower test
    alike = [name for name in names if longest in name.casefold() and words(name) == target]
    return alike[0] if len(alike) == 1 else None


def require(wanted: str, names: Iterable[str], noun: str, setting: str) -> str:
    """Like `find`, but raise an error that names the option `setting` if there is no such name."""
    if (found := find(wanted, names)) is None:
        raise unknown(f"{noun} for {option(setting)}:", wanted, names)
    return found


@lru_cache(maxsize=4096)
def letters_only(name: str) -> str:
    """Reduce a name to its letters, since R and other tools change the rest."""
    return re.sub("[^a-z]+", "", name.lower())


def file_stem(path: str) -> str:
    """Return a raw file's name without its folders and suffix."""
    return FILE_SUFFIX.sub("", path.replace("\\", "/").rpartition("/")[2])


def make_unique(names: Iterable[str]) -> list[str]:
    """Number the names that repeat, from their second occurrence on.

    >>> make_unique(["1-Mar", "TP53", "1-Mar"])
    ['1-Mar', 'TP53', '1-Mar (2)']
    """
    names = list(names)
    taken, seen = set(names), Counter[str]()
    for place, name in enumerate(names if len(taken) < len(names) else ()):
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        names[place] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names


def loose_id(text: str) -> str:
    """Strip from an id what tools add to it, and write its punctuation as R does.

    >>> loose_id("D:/runs/1A-T.mzML Peak area"), loose_id("X1A.T")
    ('1a.t', '1a.t')
    """
    found = WITH_QUANTITY.fullmatch(text := canonical(text))
    return dotted(file_stem(found[1] or found[2] if found else text))


def dotted(text: str) -> str:
    """Join a name's words with dots, without the X that R puts before a leading digit."""
    return re.sub(r"^x(?=[\d.])", "", re.sub(r"[\W_]+", ".", text.casefold())).strip(".")
