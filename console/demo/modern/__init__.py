"""A made-up company with cloud logs, locked laptops, incidents and their innocent look-alikes.

It is a test of detection that was written without sight of the detector or of any score. To keep it one, change it
only to make it truer to life, and never because of what conro catches or misses in it.
"""
