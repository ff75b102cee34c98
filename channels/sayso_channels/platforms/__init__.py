"""One folder or file for each chat platform, and one line for it in `registry.py`.

In a folder, `card.py` draws the card, `guide.py` has the set-up guide, and `adapter.py` sends, hears and checks the
credentials. A platform in one file has all three there.
"""
