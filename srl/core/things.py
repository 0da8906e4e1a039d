"""The layout of a set of things: an array (..., most things, columns), whose used rows come first."""

# Places are centres of mass, from −1 to 1 across the frame, and sizes are in the same unit. The lean is how
# far the middle of a thing's box lies from its place, and the fill is the share of the box that it covers.
# Colours go from 0 to 1. At most one thing is controlled, and it is the first.
COLUMNS = (
    *("present", "controlled", "x", "y", "width", "height"),
    *("lean_x", "lean_y", "fill", "red", "green", "blue"),
)
PRESENT, CONTROLLED, X, Y, WIDTH, HEIGHT, LEAN_X, LEAN_Y, FILL, RED, GREEN, BLUE = range(len(COLUMNS))
N_COLUMNS = len(COLUMNS)
