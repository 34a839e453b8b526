nvisits: {min: 0, max: 365}
ovisits: {min: 0, max: 365}
novisits: {min: 0, max: 365}
emergency: {min: 0, max: 50}
hospital: {min: 0, max: 50}
health: [average, excellent, poor]
chronic: {min: 0, max: 20}
adl: [limited, normal]
region: [midwest, northeast, other, west]
age: {min: 6, max: 11, decimals: 1}
afam: [no, yes]
gender: [female, male]
married: [no, yes]
school: {min: 0, max: 25}
income: {min: -10, max: 100, decimals: 3}
employed: [no, yes]
insurance: [no, yes]
medicaid: [no, yes]
visits: {min: 0, max: 365}
