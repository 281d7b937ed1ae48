#!/usr/bin/env python
from comordo.cli import main

if __name__ == "__main__":
    main()
