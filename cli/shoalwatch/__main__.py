from shoalwatch.main import main

main()
