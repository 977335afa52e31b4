"""Linear models with normal noise: how does y depend on x?"""
