"""Made-up organisations, and the demo.

`show` runs `conro demo` on the company in `modern`. The other modules make a simpler organisation in the shape of
CERT's logs, for the tests and the speed benchmarks.
"""
