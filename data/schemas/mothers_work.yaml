morekids: [no, yes]
gender1: [female, male]
gender2: [female, male]
age: {min: 14, max: 60}
afam: [no, yes]
hispanic: [no, yes]
other: [no, yes]
work: {min: 0, max: 52}
