from optgap.interfaces.cli import main

main()
