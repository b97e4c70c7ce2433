"""The kinds of lines. Each is a function of a draft and one of its variables, and gives the text of a line.

A line need not fit its operands or be well defined: the draft tries it, and refuses it otherwise.
"""
