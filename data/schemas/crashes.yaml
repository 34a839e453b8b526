dvcat: [1-9km/h, 10-24, 25-39, 40-54, 55+]
airbag: [airbag, none]
seatbelt: [belted, none]
frontal: [0, 1]
sex: [f, m]
ageOFocc: {min: 0, max: 110}
yearacc: {min: 1990, max: 2010}
yearVeh: {min: 1930, max: 2010, missing: true}
occRole: [driver, pass]
deploy: [0, 1]
dead: [alive, dead]
