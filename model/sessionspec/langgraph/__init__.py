"""LangGraph's checkpoint saver, and its store of items.

A read yields each allowed answer, and a write each answer with the state that it leaves.
"""
