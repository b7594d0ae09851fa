"""Models and data from the user's files. A bound is for the model as it is read here, and notes say how."""
