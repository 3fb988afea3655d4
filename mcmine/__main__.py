"""`python -m mcmine` is `mcmine`."""

from mcmine.cli.main import main

if __name__ == "__main__":
    main()
