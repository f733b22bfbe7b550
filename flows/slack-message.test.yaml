# No case can spend `max: 9`: the condition closes that edge first.
impossible:
  - critique -> end (when visits.write < inputs.rounds, exhausted)

inputs:
  conversation: "Ana: The launch slips to Friday. Ben: I will tell support today."

cases:
  two rounds end normally, whatever the last feedback:
    replies:
      write: [The launch has moved., The launch is now Friday. Ben tells support today.]
      critique: [retry: Give the day., retry: Put the day in bold.]
    expect:
      path: [write, critique, write, critique]
      status: completed
      approved: false
      output: The launch is now Friday. Ben tells support today.

  a caller asks for more rounds, and gets them all:
    inputs: { rounds: 3 }
    replies:
      write: [First., Second., Third.]
      critique: [proceed, proceed, proceed]
    expect:
      path: [write, critique, write, critique, write, critique]
      approved: true
      output: Third.
