"""Read gene sets."""

import re

from pcs_drug.data.ids import as_text
from pcs_drug.errors import InputError
from pcs_drug.io.source import FilePath, InputFile
from pcs_drug.wording import some

_WEIGHT = re.compile(r",\d\.\d+$")  # Enrichr writes TP53,1.0
_FORM = "A GMT line is a name, a description (which may be empty) and the genes, separated by tabs."


def read_gmt(path: FilePath, *, encoding: str = "utf-8") -> dict[str, tuple[str, ...]]:
    r"""Read gene sets from a GMT file, plain or compressed.

    Parameters
    ----------
    path
        The file, with any extension.
    encoding
        The encoding of its text.

    Returns
    -------
    dict
        The genes of each set, once each, in the file's order.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import pcs_drug as pcs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sets.gmt")
    ...     _ = path.write_text("ErbB signalling\t\tEGFR\tERBB2\n")
    ...     pcs.read_gmt(path)
    {'ErbB signalling': ('EGFR', 'ERBB2')}
    """
    source = InputFile(path, encoding)
    if not source.is_text:
        raise InputError(f"{source.name} is not a text file. {_FORM}")
    sets: dict[str, tuple[str, ...]] = {}
    for number, line in source.lines():
        if not line.strip() or (line.startswith("#") and "\t" not in line.strip()):
            continue
        name, *fields = map(as_text, line.split("\t"))
        if not name or not fields:
            fault = "has no tab" if name else "has no name"
            raise InputError(f"{source.name}, line {number}: {some([line.strip()])} {fault}. {_FORM}")
        genes = tuple(dict.fromkeys(_WEIGHT.sub("", gene) for gene in fields[1:] if gene))
        if set(sets.setdefault(name, genes)) != set(genes):
            raise InputError(f"{source.name}, line {number}: {name!r} is repeated with other genes. Rename one set.")
    if not any(sets.values()):
        raise InputError(f"{source.name} holds no gene set. {_FORM}")
    return sets
