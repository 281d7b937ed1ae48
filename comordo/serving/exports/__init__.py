"""Export of a shop's recommendations and data, in any format that an `Exporter` writes."""

from comordo.serving.exports.exporter import Exporter, Subject
from readers.reader import Options

__all__ = ["Exporter", "Options", "Subject"]
