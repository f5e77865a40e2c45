"""The two themes. The accents stay apart for colour-blind eyes, and never carry a meaning alone."""

from typing import NamedTuple

from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette


class Theme(NamedTuple):
    window: str
    panel: str
    raised: str
    text: str
    muted: str
    energy: str
    heat: str
    attack: str
    good: str
    caution: str
    bad: str

    def palette(self) -> QPalette:
        palette, role = QPalette(QColor(self.raised), QColor(self.window)), QPalette.ColorRole
        colours = {
            self.text: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
            self.panel: (role.Base, role.ToolTipBase, role.HighlightedText),
            self.raised: (role.Button, role.AlternateBase),
            self.muted: (role.PlaceholderText,),
            self.energy: (role.Highlight, role.Accent),
        }
        for colour, roles in colours.items():
            for each in roles:
                palette.setColor(each, QColor(colour))
        for each in (role.WindowText, role.Text, role.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(self.muted))
        return palette

    def style_sheet(self) -> str:
        tones = {
            "muted": self.muted,
            "good": self.good,
            "caution": self.caution,
            "bad": self.bad,
            "attack": self.attack,
            "chosen": self.energy,
        }
        return "".join(
            f'QLabel[tone="{tone}"] {{ color: {colour}; }}' for tone, colour in tones.items()
        ) + (
            f'QLabel[tone="flag"] {{ background: {self.caution}; color: {self.panel}; }}'
            f'QLabel[tone="alarm"] {{ background: {self.bad}; color: {self.panel}; }}'
            f"QCheckBox::indicator {{ width: 12px; height: 12px; border: 1px solid {self.muted}; }}"
            f"QCheckBox::indicator:checked {{ background: {self.text}; }}"
            f"QLineEdit {{ border: 1px solid {self.muted}; border-radius: 3px; "
            f"padding: 2px; background: {self.panel}; }}"
            f"QLineEdit:focus {{ border: 2px solid {self.energy}; padding: 1px; }}"
            f"QPushButton:checked {{ background: {self.caution}; color: {self.panel}; }}"
        )

    def series(self, index: int) -> str:
        return (self.energy, self.heat, self.good, self.attack, self.caution, self.text)[index % 6]


DARK = Theme(
    "#171b22",
    "#0e1116",
    "#2a303b",
    "#eef1f6",
    "#98a2b3",
    "#56b4e9",
    "#ff9d4d",
    "#d98bf0",
    "#3ecf9a",
    "#f5d547",
    "#ff6b6b",
)
LIGHT = Theme(
    "#eef0f3",
    "#ffffff",
    "#dfe3e9",
    "#11151c",
    "#535d6c",
    "#0063a6",
    "#b94a00",
    "#8a2bb0",
    "#00734f",
    "#7d5f00",
    "#c01818",
)


def digits_font(points: float, bold: bool = False) -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setFamilies(["Consolas", "Menlo", "DejaVu Sans Mono", font.family()])
    font.setPointSizeF(points)
    font.setBold(bold)
    return font
