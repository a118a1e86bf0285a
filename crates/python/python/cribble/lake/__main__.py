"""`python -m cribble.lake`: makes an index, or brings it up to date."""

import argparse

from cribble import lake


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m cribble.lake",
        description="Makes an index of columns of a Parquet folder, or brings it up to date.",
    )
    parser.add_argument("folder", help="a path, or a URI such as s3://bucket/orders")
    parser.add_argument("columns", nargs="*", help="by default, those that the index has")
    parser.add_argument("--at", metavar="FOLDER", help="where the index is, if not in _cribble")
    parser.add_argument("--quiet", action="store_true", help="print only errors")
    args = parser.parse_intermixed_args()
    try:
        index = lake.index(args.folder, args.columns or None, at=args.at, progress=not args.quiet)
        if not args.quiet:
            print(f"Indexed {', '.join(index.columns)} in {index.nbytes:,} bytes.")
    except (OSError, TypeError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130)


if __name__ == "__main__":
    main()
