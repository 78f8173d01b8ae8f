"""Write the two PDFs in ferry/: one with a text layer, and one that is only a tilted picture."""

import io
from pathlib import Path

import pypdfium2
from PIL import ImageFilter
from reportlab.lib.pagesizes import A5
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate

FOLDER = Path(__file__).parent / "ferry"

CONTRACTS = {
    "Heron": "Hull and diesel are in the care of Old Bridge Marine, telephone 555 0117. "
    "Dry dock is due every March.",
    "Cormorant": "Hull and diesel are in the care of Delta Boatworks, telephone 555 0163. "
    "Dry dock is due every June.",
    "Kingfisher": "Hull and diesel are in the care of Red Crane Shipyard, telephone 555 0142. "
    "Dry dock is due every October.",
}
NOTICE = {
    "Notice on fog": "No ferry leaves the pier while visibility is under two hundred metres. "
    "A yellow flag is raised over the waiting room, and the horn sounds three times when "
    "sailings start again. Tickets stay valid for the following day."
}


def typeset(title: str, pages: dict[str, str]) -> bytes:
    styles = getSampleStyleSheet()
    story = []
    for heading, text in pages.items():
        story += [Paragraph(heading, styles["Heading1"]), Paragraph(text), PageBreak()]
    file = io.BytesIO()
    SimpleDocTemplate(file, pagesize=A5, title=title, author="", invariant=True).build(story)
    return file.getvalue()


def main() -> None:
    (FOLDER / "workshop.pdf").write_bytes(typeset("Workshop contracts", CONTRACTS))
    page = pypdfium2.PdfDocument(typeset("Notice", NOTICE))[0]
    picture = page.render(scale=200 / 72, grayscale=True).to_pil().convert("L")
    scan = picture.rotate(1.2, fillcolor=255).filter(ImageFilter.GaussianBlur(0.6))
    scan.save(FOLDER / "fog-notice-scan.pdf", resolution=200, title="")


if __name__ == "__main__":
    main()
