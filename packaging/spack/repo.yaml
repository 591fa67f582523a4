repo:
  namespace: qferry
