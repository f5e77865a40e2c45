"""The dashes that tell a plot's lines apart, each with a sample of it to print in a key."""

from liftcoast.gui.plot import DASHED, DOTTED, SOLID

LINE_STYLES = ((SOLID, "───"), (DASHED, "─ ─"), (DOTTED, "···"))
