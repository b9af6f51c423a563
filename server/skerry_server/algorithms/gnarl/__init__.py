"""GNARL (Saunders, Angeline and Pollack, 1993)."""
