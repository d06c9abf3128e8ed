from fastmr.cli import main

main()
