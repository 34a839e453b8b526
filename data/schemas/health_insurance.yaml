health: [no, yes]
age: {min: 0, max: 110}
limit: [no, yes]
gender: [female, male]
married: [no, yes]
selfemp: [no, yes]
family: {min: 1, max: 30}
region: [midwest, northeast, south, west]
ethnicity: [afam, cauc, other]
education: [bachelor, ged, highschool, master, none, other, phd]
insurance: [no, yes]
