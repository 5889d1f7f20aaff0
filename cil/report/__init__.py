"""From run folders to the papers' tables and figures. Needs no torch."""
