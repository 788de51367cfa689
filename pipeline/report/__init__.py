"""A fit, or several, put into words and pictures.

`terminal` and `compare` write text, and load no plotting library. `page` and `compare_page` write
HTML. What both kinds say is decided once: in `verdict`, `facts` and `compare`.
"""
