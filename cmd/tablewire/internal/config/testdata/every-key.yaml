# Every release must read this file, with the same meaning.
permits: 8
policy: workload
memory: 1GiB
callback_reserve: 0
max_waiters: 500
token_rate: 12
pools:
  default: {max_running: 4, max_queued: 200, max_memory: 512MiB, queue_timeout: 60s}
  café:
    min_request_memory: 1MiB
    max_request_memory: 1.5GB
  open:
workers: {count: 16, soft_percent: 25, hard_percent: 50, request_percent: 10, unlimited: true}
workloads:
  collect: true
  enforce: true
  window: 30s
  secondary_fraction: 0.25
  budgets:
    reports: {busy_time: 5s, bytes: 2GiB}
