"""What each kind of component must do, and what it is given to do it with."""
