"""The manual in docs/, read offline."""

import re

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QListWidget, QTextBrowser, QWidget

from engine.files import RESOURCES
from gui import theme
from gui.widgets.basics import row

DOCS = RESOURCES.parent / "docs"
_CONTENTS_LINK = re.compile(r"\[([^\]]+)\]\((\w+\.md)\)")
_PICTURE_WIDTH = 720


class _Page(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> object:
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)
        image = QImage(str(DOCS / "images" / QUrl(name).fileName()))
        width = min(image.width(), round(_PICTURE_WIDTH * self.devicePixelRatio()))
        image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(max(1.0, width / _PICTURE_WIDTH))
        return image

    def space_out(self) -> None:
        """Qt sets Markdown with no room between paragraphs."""
        block = self.document().begin()
        while block.isValid():
            cursor, style = QTextCursor(block), block.blockFormat()
            if not (cursor.currentTable() or style.nonBreakableLines()):
                style.setTopMargin(2 * theme.GAP if style.headingLevel() else theme.GAP / 2)
                style.setBottomMargin(theme.GAP / 2 if block.textList() else theme.GAP)
                cursor.setBlockFormat(style)
            block = block.next()


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Markov Lab manual")
        links = _CONTENTS_LINK.findall((DOCS / "README.md").read_text("utf-8"))
        self._files = [file for _, file in links]
        self.contents = QListWidget()
        self.contents.setAccessibleName("Contents")
        self.contents.addItems([title for title, _ in links])
        self.contents.setSpacing(3)
        self.contents.setFixedWidth(self.contents.sizeHintForColumn(0) + 30)
        self.page = _Page(openExternalLinks=True)
        self.page.setAccessibleName("Page")
        self.page.document().setDocumentMargin(2 * theme.MARGIN)
        self.page.sourceChanged.connect(self._follow_link)
        self.contents.currentRowChanged.connect(self._turn_to)
        self.contents.setCurrentRow(0)
        self.setLayout(row(self.contents, self.page, margin=theme.GAP))
        self.resize(1060, 680)

    def _turn_to(self, index: int) -> None:
        if self.page.source().fileName() != self._files[index]:
            self.page.setSource(QUrl.fromLocalFile(DOCS / self._files[index]))

    def _follow_link(self, source: QUrl) -> None:
        self.page.space_out()
        if source.fileName() in self._files:
            self.contents.setCurrentRow(self._files.index(source.fileName()))
