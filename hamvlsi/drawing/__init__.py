"""Drawing: from a tree of cells to rectangles, and from those to GDS and its companion views."""
