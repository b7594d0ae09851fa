"""The searches for steep inputs. What they find is measured on the model itself."""
