"""From a grid to its markers, and the questions that follow from them. `discovery` reads as the list of steps."""
