"""The options that the command and the notebook's magic share."""

from argparse import ArgumentParser


def add_options(parser: ArgumentParser) -> ArgumentParser:
    parser.add_argument("--device", help="where large arrays live, such as cpu, cuda:1 or opencl")
    parser.add_argument(
        "--threshold", type=int, metavar="N", help="how many elements make an array large"
    )
    parser.add_argument(
        "--include",
        action="append",
        default=[],
        metavar="NAME",
        help="also accelerate this package, module, folder or file; may be repeated",
    )
    return parser
