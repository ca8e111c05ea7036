# For executors with GPUs: a task that finds no usable GPU fails, instead of going on slowly on the CPU.
engine:
  device: cuda
model:
  name: best
