"""Small layouts for the tests of the checks, drawn apart from the product's own. Sizes in nm."""

from klayout import db

from hamvlsi.pdk.sky130.rules import DRAWN, MARKS

CUTS = {"mcon": 170, "via1": 150, "via2": 200, "via3": 200}
STACK = ("li", "mcon", "met1", "via1", "met2", "via2", "met3", "via3", "met4")


class Sketch:
    """A cell. Each method draws on it and returns it."""

    def __init__(self, name="top", layout=None, layers=DRAWN | MARKS):
        self.layers = layers
        self.layout = layout or db.Layout()
        self.cell = self.layout.create_cell(name)

    def shapes(self, layer):
        return self.cell.shapes(self.layout.layer(*self.layers.get(layer, layer)))

    def box(self, layer, left, bottom, right, top, grow=0):
        self.shapes(layer).insert(db.Box(left, bottom, right, top).enlarged(grow, grow))
        return self

    def square(self, layer, x, y, side):
        return self.box(layer, x - side // 2, y - side // 2, x + side // 2, y + side // 2)

    def wire(self, layer, *points, width=300):
        path = db.Path([db.Point(*point) for point in points], width, width // 2, width // 2)
        self.shapes(layer).insert(path.polygon())
        return self

    def label(self, layer, text, x, y):
        self.shapes(f"{layer}_label").insert(db.Text(text, x, y))
        return self

    def stack(self, x, y, low, high):
        for layer in STACK[STACK.index(low) : STACK.index(high) + 1]:
            self.square(layer, x, y, CUTS.get(layer, 500))
        return self

    def contact(self, x, y):
        return self.square("licon", x, y, 170).stack(x, y, "li", "met1")

    def tap(self, x, y, implant="psdm"):
        return self.square("tap", x, y, 500).square(implant, x, y, 750).contact(x, y)

    def fet(self, x, y, width=1000, length=1000, fingers=1, implant="nsdm"):
        """On met1: junctions at (x + 2000 k, y), and gates at (x + 1000 + 2000 k, y + 1500)."""
        diff = (x - 300, y - width // 2, x + 2000 * fingers + 300, y + width // 2)
        self.box("diff", *diff).box(implant, *diff, grow=125).contact(x, y)
        for middle in range(x + 1000, x + 2000 * fingers, 2000):
            self.box("poly", middle - length // 2, diff[1] - 130, middle + length // 2, y + 1500)
            self.square("poly", middle, y + 1500, 500).square("npc", middle, y + 1500, 370)
            self.contact(middle, y + 1500).contact(middle + 1000, y)
        return self

    def resistor(self, x, y, length=4000):
        """Contacts on met1 at (x - 1000, y) and (x + length + 1000, y)."""
        poly = (x - 2160, y - 175, x + length + 2160, y + 175)
        self.box("poly", *poly).box("poly_res", x, y - 175, x + length, y + 175)
        self.box("urpm", *poly, grow=460).box("psdm", *poly, grow=110).box("npc", *poly, grow=95)
        for left in (x - 2080, x + length + 80):
            self.box("licon", left, y - 95, left + 2000, y + 95)
            self.box("li", left, y - 95, left + 2000, y + 95, grow=80)
        return self.stack(x - 1000, y, "li", "met1").stack(x + length + 1000, y, "li", "met1")

    def capacitor(self, x, y, width=4000, length=3000):
        """The top plate is on met4, and the bottom one on met3, at (x + 1000, y + 1000)."""
        self.box("capm", x, y, x + width, y + length)
        self.box("met3", x, y, x + width, y + length, grow=140)
        return self.stack(x + 1000, y + 1000, "via3", "met4")

    def place(self, other, x=0, y=0, turn=db.Trans.R0):
        self.cell.insert(db.CellInstArray(other.cell.cell_index(), db.Trans(turn, x, y)))
        return self

    def save(self, folder):
        self.layout.write(str(folder / "sketch.gds"))
        return folder / "sketch.gds"
