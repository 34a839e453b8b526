age: {min: 18, max: 110}
education: {min: 0, max: 25}
year: {min: 1974, max: 2002}
siblings: {min: 0, max: 50}
ethnicity: [cauc, other]
city16: [no, yes]
lowincome16: [no, yes]
immigrant: [no, yes]
kids: {min: 0, max: 8}
