from _fastmr_start import main

main()
