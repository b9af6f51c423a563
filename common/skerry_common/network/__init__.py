"""Running a genome: the forward pass, and a network as users hold and store it."""
