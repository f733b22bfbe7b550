inputs: { text: Choose a plan., language: French }

cases:
  a glossary slip is mended:
    replies:
      translator: [Choisissez un plan., Choisissez un forfait.]
      culture: [{ retry: Use "forfait"., failed: [C-2] }, proceed]
    expect:
      path: [translator, culture, translator, culture]
      approved: true
      output: Choisissez un forfait.

  a fault in the source goes to a person, with no rewrite:
    inputs: { text: The offer ends on 03/04. }
    replies:
      translator: [L'offre prend fin le 03/04.]
      culture: [alert: The source's date may be in March or in April.]
    expect:
      path: [translator, culture]
      status: escalated
      reason: alert

  three rejections give back the best draft:
    replies:
      translator: [Un plan., Choisissez un plan., Plan.]
      culture:
        - { retry: The verb is missing., score: 40 }
        - { retry: Use "forfait"., score: 75 }
        - { retry: The verb is missing again., score: 20 }
    expect:
      status: escalated
      reason: loop_limit
      output: Choisissez un plan.
