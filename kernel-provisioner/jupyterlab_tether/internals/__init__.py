"""The private names of other libraries, one module for each. test_internals.py checks them."""
