"""Models of independent values: how is this column distributed?"""
