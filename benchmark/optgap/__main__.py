from optgap.cli import main

main()
