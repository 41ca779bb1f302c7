# Values to give after kai.yaml once gangfit-kai runs. With them, gangfit places the gangs.
scheduler:
  plugins:
    topology:
      enabled: false
    gangfit:
      arguments:
        shadow: "false"
