inputs: { text: Choose a plan., languages: [French, German] }

cases:
  only the language that slipped is written again:
    replies:
      translate[0]/translator: [Choisissez un plan., Choisissez un forfait.]
      translate[0]/culture: [retry: Use "forfait"., proceed]
      translate[1]/translator: [Wählen Sie einen Tarif.]
      translate[1]/culture: [proceed]
    expect:
      path:
        - translate[0]/translator
        - translate[0]/culture
        - translate[0]/translator
        - translate[0]/culture
        - translate[1]/translator
        - translate[1]/culture
        - translate
      approved: true
      output: { French: Choisissez un forfait., German: Wählen Sie einen Tarif. }

  an alert in one language keeps the work of the other:
    replies:
      translate[0]/translator: [Choisissez un forfait.]
      translate[0]/culture: [proceed]
      translate[1]/translator: [Wählen Sie einen Tarif.]
      translate[1]/culture: [alert: The source must say that the plans are paid.]
    expect:
      status: escalated
      reason: alert
      output: { French: Choisissez un forfait. }

  a language can run out of retries:
    inputs: { languages: [French] }
    replies:
      translate/translator: [Un., Deux., Trois.]
      translate/culture: [retry, retry, retry]
    expect:
      status: escalated
      reason: loop_limit
