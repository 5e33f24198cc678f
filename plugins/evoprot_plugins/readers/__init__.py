"""The built-in file formats."""

import evoprot


@evoprot.hookimpl
def evoprot_register_reader() -> "list[type[evoprot.Reader]]":
    from .arff import Arff
    from .arrays import Matlab, Npz
    from .geo import Geo
    from .proteins import DiaNN, MaxQuant
    from .tables import Delimited, Excel
    from .text_spectrum import TextSpectrum
    from .xml_spectra import MzML, MzXML

    return [Arff, Delimited, DiaNN, Excel, Geo, Matlab, MaxQuant, MzML, MzXML, Npz, TextSpectrum]
