"""`python -m conro`"""

from conro.console.cli import main

main()
