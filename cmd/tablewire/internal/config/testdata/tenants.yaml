policy: fair
time_slices: false
max_paused: 16
groups:
  acme: {weight: 7}
  café:
    weight: 10000
  Default:
min_share:
  low: 0.2
  normal: 0.3
workloads: {collect: true}
