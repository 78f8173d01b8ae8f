"""What was typed or ticked in a form. It is not part of the text layer."""

import ctypes
from collections.abc import Callable

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from spindle.language.normalise import clean

_TICKED = {raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON}
_TYPED = {raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX}


def filled_fields(page: pdfium.PdfPage) -> tuple[str, ...]:
    """Each as "name: value"."""
    if not page.formenv:
        return ()
    fields = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        widget = raw.FPDFPage_GetAnnot(page, index)
        try:
            fields.append(_field(page.formenv, widget))
        finally:
            raw.FPDFPage_CloseAnnot(widget)
    return tuple(dict.fromkeys(filter(None, fields)))  # each button of a group gives its value


def _field(form: object, widget: object) -> str | None:
    def text(getter: Callable[..., int]) -> str:
        length = getter(form, widget, None, 0)
        buffer = ctypes.create_string_buffer(length)
        getter(form, widget, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), length)
        return " ".join(clean(buffer.raw.decode("utf-16-le", "ignore")).split())

    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind not in _TICKED | _TYPED:
        return None
    secret = raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    value = text(raw.FPDFAnnot_GetFormFieldValue)
    if not value or secret or (kind in _TICKED and value == "Off"):
        return None
    name = text(raw.FPDFAnnot_GetFormFieldAlternateName) or text(raw.FPDFAnnot_GetFormFieldName)
    return f"{name}: {value}" if name else value
